"""How results are shown. A module for each kind of result builds a `report.Report`, which the renderers write out."""
