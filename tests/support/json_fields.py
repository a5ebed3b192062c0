"""The shape of a JSON document."""


def fields(value, path=""):
    """Return the path of every field, such as `.cases.name`."""
    if isinstance(value, list):
        return {field for item in value for field in fields(item, path)}
    if isinstance(value, dict):
        return {path}.union(*(fields(item, f"{path}.{key}") for key, item in value.items()))
    return {path}
