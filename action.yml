name: Runthrough
description: Run regression tests for LLM agents, with annotations, a job summary and a report
branding: {icon: check-circle, color: green}
inputs:
  path:
    description: Packs, Arena configs or folders to search, one on each line. For `merge`, the shards' results; a glob is allowed
    default: .
  args:
    description: More flags, separated by spaces
    default: ""
  command:
    description: "`run`, `merge`, or `none` to install only"
    default: run
  out:
    description: The folder of the reports
    default: out
  artifact:
    description: The name under which the reports are uploaded; empty for no upload. By default, each job of a matrix has its own
    default: runthrough-report${{ strategy.job-total > 1 && format('-{0}-{1}', github.job, strategy.job-index) || '' }}
  site:
    description: The folder of a report site to which the results are added; empty for none
    default: ""
  version:
    description: The tag of the release to install. By default, the one that this action is from
    default: ""
  repository:
    description: The repository of that release. By default, that of this action
    default: ""
  token:
    description: A token that can read that repository, if it is private
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install Runthrough
      shell: bash
      env:
        REPOSITORY: ${{ inputs.repository || github.action_repository }}
        VERSION: ${{ inputs.version }}
        GH_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
    - name: Run the tests
      if: inputs.command != 'none'
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        PATHS: ${{ inputs.path }}
        ARGS: ${{ inputs.args }}
        OUT: ${{ inputs.out }}
        SITE: ${{ inputs.site }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
    - name: Upload the reports
      if: ${{ !cancelled() && inputs.command != 'none' && inputs.artifact != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        if-no-files-found: ignore
