"""Read or download the streets and places of OpenStreetMap and Overture."""
