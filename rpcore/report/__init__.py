"""Turns results into tables, Plotly figures and the HTML report."""
