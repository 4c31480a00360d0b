"""The arithmetic of explanations, on arrays. It sees predictions and features, never a label."""
