"""Usage that was not measured, worked out from requests' sizes and an earlier run's usage."""
