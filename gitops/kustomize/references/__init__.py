"""Fields that point at another object, which are settled after the last step."""
