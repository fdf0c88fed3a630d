//! When to survey: to check the files of every pod, which costs too much for each tick.

/// The ticks from one regular survey to the next. A change of the pods or the policy brings on another.
const SURVEY_TICKS: u32 = 30;

/// Counts the ticks to the next survey, and notices new pods where no cluster reports them.
#[derive(Default)]
pub struct Schedule {
    ticks_to_wait: u32,
    /// The cgroups directly below the classes, as they were last listed.
    cgroups: Vec<String>,
}

impl Schedule {
    /// Counts a tick. True if a regular survey is due on it.
    pub fn advance(&mut self) -> bool {
        let is_due = self.ticks_to_wait == 0;
        if is_due {
            self.ticks_to_wait = SURVEY_TICKS;
        }
        self.ticks_to_wait -= 1;
        is_due
    }

    /// Makes the next tick a survey.
    pub fn survey_next(&mut self) {
        self.ticks_to_wait = 0;
    }

    /// Takes this tick's list of the cgroups below the classes. True if they differ from the last list.
    pub fn note_cgroups(&mut self, cgroups: Vec<String>) -> bool {
        let have_changed = cgroups != self.cgroups;
        self.cgroups = cgroups;
        have_changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_survey_is_due_every_thirty_ticks_counted_from_one_that_was_asked_for() {
        let mut schedule = Schedule::default();
        let due_among = |schedule: &mut Schedule, ticks| Vec::from_iter((0..ticks).filter(|_| schedule.advance()));
        assert_eq!(due_among(&mut schedule, 70), [0, 30, 60]);
        schedule.survey_next();
        assert_eq!(due_among(&mut schedule, 40), [0, 30]);
    }
}
