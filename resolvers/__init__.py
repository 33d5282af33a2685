"""The root fields, and the loading of what is selected beneath them."""
