"""One module for each kind of page. Each gathers a view and names the template that shows it."""
