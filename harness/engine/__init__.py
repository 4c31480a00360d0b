"""Typed tasks and their keys, the plan that lays them out, the cache, and the executors."""
