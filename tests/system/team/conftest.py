# The app's evals are what the tests record, not tests of this project.
collect_ignore = ["app"]
