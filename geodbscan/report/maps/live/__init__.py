"""The live map, which is a folium map."""
