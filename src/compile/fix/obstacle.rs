/// The reason why `--fix` leaves a finding alone.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    Choice,
    Assumption,
    Variable,
    Anchor,
    Layout,
    Loss,
    Foreign,
    Limit,
}

impl Obstacle {
    pub fn note(self) -> &'static str {
        match self {
            Self::Choice => {
                "not mended: there is more than one possible cure, or it takes your own hand"
            }
            Self::Assumption => "not mended: the cure depends on the release",
            Self::Variable => "not mended: its text comes from a variable",
            Self::Anchor => "not mended: its text is under an anchor that an alias shares",
            Self::Layout => "not mended: no small edit makes the cure in this layout",
            Self::Loss => "not mended: the cure would lose a setting, or cause another fault",
            Self::Foreign => "not mended: by its `apiVersion`, the file may be another tool's",
            Self::Limit => "not mended: the file has too many faults for one run; run --fix again",
        }
    }
}
