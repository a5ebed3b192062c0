"""Settings → each case's runs on each side. Files are found, then loaded, then paired."""
