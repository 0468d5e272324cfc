"""The other toolkits: their environments, training configurations and weight converters."""
