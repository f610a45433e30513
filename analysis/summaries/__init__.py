"""The numbers behind figures and tables. Nothing here draws or words anything."""
