"""The settings that users can give, in groups, and the schema that checks them."""
