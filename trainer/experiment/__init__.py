"""Trains and scores a grid of flag sets and seeds."""
