//! The points at which PromptArena's rules are not ours.

/// Code that runs a suite asks one of the named questions, so that this file lists every difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Native,
    PromptArena,
}

impl Dialect {
    /// A known tool runs, with a warning, even where the prompt does not offer it.
    pub fn runs_unoffered_tools(self) -> bool {
        self == Self::PromptArena
    }

    /// Every state offers the transition tool, with all events and a required `context`.
    pub fn has_one_transition_tool(self) -> bool {
        self == Self::PromptArena
    }

    /// Of several transitions in one round the last is taken, not the first.
    pub fn takes_last_transition(self) -> bool {
        self == Self::PromptArena
    }

    /// See [`runthrough_lang::schema::Schema::coerce`].
    pub fn coerces_arguments(self) -> bool {
        self == Self::PromptArena
    }

    /// A tool that has failed twice in a turn is not offered again in it.
    pub fn retires_failing_tools(self) -> bool {
        self == Self::PromptArena
    }

    /// Guardrails and skill filters are those of the state in which the turn began, and the first state filters no
    /// skills.
    pub fn settings_lag_a_turn(self) -> bool {
        self == Self::PromptArena
    }

    /// A state with no events is terminal, whatever its flag says.
    pub fn dead_ends_are_terminal(self) -> bool {
        self == Self::PromptArena
    }

    /// A closing assertion can pass on a conversation that a failure cut short.
    pub fn closing_checks_see_any_part(self) -> bool {
        self == Self::PromptArena
    }

    /// Doubtful input is a warning, params are not templates, and only the long form exists.
    pub fn is_lenient(self) -> bool {
        self == Self::PromptArena
    }

    /// Most text checks see the last reply alone.
    pub fn searches_last_reply_only(self) -> bool {
        self == Self::PromptArena
    }

    /// Arguments compare as they print, so `5` equals `"5"`, in place of matchers.
    pub fn compares_as_printed(self) -> bool {
        self == Self::PromptArena
    }

    /// Lengths count bytes, not characters.
    pub fn counts_bytes(self) -> bool {
        self == Self::PromptArena
    }

    /// A judge's score must be 1 unless `min_score` says otherwise.
    pub fn judge_needs_full_score(self) -> bool {
        self == Self::PromptArena
    }
}
