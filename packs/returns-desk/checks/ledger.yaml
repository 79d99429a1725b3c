- name: charges that share an amount are duplicates
  call: ledger.statement
  args: FH-20944
  returns: {duplicates: [PAY-52290, PAY-52291], total: 858}

- name: a split payment is no duplicate
  call: ledger.statement
  args: FH-20560
  returns: {duplicates: [], total: 561.40}

- name: impact turns medium at 50 and high above 250
  eval: "[49.99, 50, 250, 250.01].map(|amount| ledger::impact(amount))"
  returns: [low, medium, medium, high]

- name: ids are trimmed, upper-cased and listed once
  call: ledger.tidy_ids
  args: [[" l2", L1, "L2 "]]
  returns: [L2, L1]
