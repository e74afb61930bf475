"""A file with an `app` for each command. They import lazily, so that `--help` is instant."""
