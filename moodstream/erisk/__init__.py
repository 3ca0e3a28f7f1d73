"""Taking part in the eRisk lab: its protocol, a journal that survives crashes, and the loop between them."""
