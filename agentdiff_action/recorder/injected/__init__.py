"""What the Python taps and runners share, inside the agent's process.

All three packages use the standard library alone, run on Python 3.9, and import each other by
relative names, since the agent's Python does not have this product installed. Every process of the
command imports `imports`, `channel`, `patching` and `scope`, so those import next to nothing.
"""
