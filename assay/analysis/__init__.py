"""From stored records to figures and a verdict. Nothing here draws."""
