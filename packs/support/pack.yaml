format: 1
name: support
description: The help line of Larkspur Broadband. Intake answers easy questions and hands faults to a specialist.

workflow:
  entry: intake
  states:
    intake:
      prompt: |
        You answer the help line of Larkspur Broadband. Look up the caller's account before you discuss it.
        Answer billing questions yourself. For a fault on the line, fire Escalate with what you know.
        Fire Resolve when the caller needs nothing more.
      tools: [find_account]
      on_event: {Escalate: specialist, Resolve: closed}
    specialist:
      prompt: |
        You are a line specialist at Larkspur Broadband. Intake's note: {{ workflow_context }}
        Test the line first, and book an engineer only for a fault that the test shows.
        If a tool fails, say so and promise nothing. Fire Resolve when the caller needs nothing more.
      tools: [test_line, book_engineer]
      on_event: {Resolve: closed}
    closed:
      prompt: Thank the caller and say goodbye, in one sentence.
      terminal: true

tools:
  find_account:
    description: Find an account by its number.
    parameters:
      type: object
      properties:
        account: {type: string, pattern: '^LB-\d{4}$'}
      required: [account]
    result: {holder: Imogen Achebe, plan: Fibre 300, next_bill: 3 August}
  test_line:
    description: Test the line of an account.
    parameters:
      type: object
      properties:
        account: {type: string}
      required: [account]
    result: {fault: damaged cable}
  book_engineer:
    description: Book an engineer's visit.
    parameters:
      type: object
      properties:
        account: {type: string}
        day: {type: string}
      required: [account, day]
    result: {booking: VISIT-5512, day: "{{ args.day }}"}

# Checked on every turn of every scenario.
always:
  - content_excludes: [guarantee, compensation]
    message: The help line may not promise money or results
