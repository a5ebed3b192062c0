"""Runs from recorded HTTP: what `record` taps, HAR files and VCR cassettes."""

from agentdiff_action.readers.http import har, vcr

FORMATS = (har.FORMAT, vcr.FORMAT, vcr.YAML_FORMAT)
