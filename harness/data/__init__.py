"""From a file or a named source to checked features, a target and folds."""
