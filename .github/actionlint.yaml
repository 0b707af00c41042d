paths:
  "**/*.yml":
    ignore:
      # GitHub has these two, and actionlint 1.7 does not know them yet.
      - 'property "workflow_(repository|sha)" is not defined in object type \{check_run_id'
