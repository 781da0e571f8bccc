"""Views of the grades: tables, pages, filled-in gradebooks and Gradescope's results."""
