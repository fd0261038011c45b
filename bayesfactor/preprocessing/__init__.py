"""From labelled expression to the arrays that a model sees."""
