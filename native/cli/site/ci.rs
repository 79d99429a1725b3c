//! What a CI service's variables say of the job that is running.

pub struct Job {
    pub label: Option<String>,
    pub commit: Option<String>,
    pub link: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Job {
    pub fn of_environment() -> Self {
        let github_link = || {
            let (server, repository) = (variable("GITHUB_SERVER_URL")?, variable("GITHUB_REPOSITORY")?);
            Some(format!("{server}/{repository}/actions/runs/{}", variable("GITHUB_RUN_ID")?))
        };
        Self {
            label: variable("GITHUB_RUN_NUMBER")
                .or_else(|| variable("CI_PIPELINE_IID"))
                .map(|number| format!("#{number}")),
            commit: variable("GITHUB_SHA").or_else(|| variable("CI_COMMIT_SHA")),
            link: github_link().or_else(|| variable("CI_PIPELINE_URL")),
        }
    }
}
