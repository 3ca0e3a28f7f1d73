"""The eRisk measures of a bundle's deciders, or of a file of alerts, on a labelled corpus."""
