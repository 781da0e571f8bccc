"""The likely mistake behind a failure."""
