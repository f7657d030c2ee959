# The kinds of job that a freeze holds.
appliesTo: ["*"]
settings:
  freezes:
    # - reason: year-end change freeze
    #   from: 2030-12-20T00:00:00Z         # without it, the freeze has begun
    #   until: 2031-01-04T00:00:00+01:00   # without it, the freeze lasts until it is taken out
  # Jobs with this label set to "true" run during a freeze.
  # exemptLabel: example.com/emergency
