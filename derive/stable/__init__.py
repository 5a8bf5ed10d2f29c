"""The form that is computed: the textbook formula, rewritten so that no digits cancel."""
