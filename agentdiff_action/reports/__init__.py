"""A conclusion → text, Markdown, JSON and HTML. Nothing here decides anything."""
