"""Tables in, Plotly figures and the HTML report out."""
