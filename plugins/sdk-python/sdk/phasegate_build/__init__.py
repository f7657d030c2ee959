"""Makes a project into a component. Plugins import nothing from here."""
