"""The pull request comment, the job summary and `to_markdown()`, through Jinja."""
