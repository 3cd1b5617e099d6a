"""SimGrid platform XML, versions 3 to 4.1."""
