"""The arithmetic of explanations, on arrays. It never sees a held-out label."""
