"""The mathematics of each library's kernel classes, written as the text of a formula."""
