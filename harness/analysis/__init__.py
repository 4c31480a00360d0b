"""From finished cells to the numbers in summary.json: is the gap real, and why?"""
