"""Translation models. `base` defines the interface, and `catalog` lists the implementations."""
