appliesTo: ["*"]
settings:
  freezes:
    - reason: year-end change freeze
      from: 2026-12-20T00:00:00Z
      until: 2027-01-04T00:00:00Z
  exemptLabel: example.com/emergency
