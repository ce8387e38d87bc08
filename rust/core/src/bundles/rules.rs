use crate::bits;

/// A bundle keeps the rules if each row's sum over its members is within that row's bounds.
pub struct Rules {
    /// For each element, the rows in which it has a coefficient.
    pub columns: Vec<Vec<(usize, f64)>>,
    pub bounds: Vec<(f64, f64)>,
    /// The row of costs, if there is a budget.
    pub budget: Option<usize>,
}

/// A bundle that keeps the rules, and its sum in each row.
pub struct Bundle<'a> {
    rules: &'a Rules,
    pub members: Vec<usize>,
    pub holds: Vec<bool>,
    totals: Vec<f64>,
}

impl Rules {
    pub fn n_elements(&self) -> usize {
        self.columns.len()
    }

    #[inline(always)]
    pub fn coefficient(&self, row: usize, element: Option<usize>) -> f64 {
        self.column(element).iter().find(|entry| entry.0 == row).map_or(0.0, |entry| entry.1)
    }

    #[inline(always)]
    fn column(&self, element: Option<usize>) -> &[(usize, f64)] {
        element.map_or(&[], |element| &self.columns[element])
    }
}

impl<'a> Bundle<'a> {
    pub fn new(rules: &'a Rules, set: &[u64]) -> Self {
        let (holds, totals) = (vec![false; rules.n_elements()], vec![0.0; rules.bounds.len()]);
        let mut bundle = Self { rules, members: Vec::new(), holds, totals };
        bits::members(set).for_each(|element| bundle.exchange(None, Some(element)));
        bundle
    }

    /// Whether the rules still hold without a member, with a newcomer, or both.
    #[inline(always)]
    pub fn allows(&self, leaving: Option<usize>, coming: Option<usize>) -> bool {
        let rules = self.rules;
        let holds = |row: usize, change: f64| {
            let (total, (least, most)) = (self.totals[row] + change, rules.bounds[row]);
            least <= total && total <= most
        };
        let (out, into) = (rules.column(leaving), rules.column(coming));
        out.iter().all(|&(row, value)| holds(row, rules.coefficient(row, coming) - value))
            && into.iter().all(|&(row, value)| holds(row, value - rules.coefficient(row, leaving)))
    }

    pub fn exchange(&mut self, leaving: Option<usize>, coming: Option<usize>) {
        for (element, sign) in [(leaving, -1.0), (coming, 1.0)] {
            for &(row, value) in self.rules.column(element) {
                self.totals[row] += sign * value;
            }
        }
        if let Some(element) = leaving {
            self.holds[element] = false;
            self.members.retain(|&member| member != element);
        }
        if let Some(element) = coming {
            self.holds[element] = true;
            self.members.push(element);
        }
    }

    pub fn write(&self, set: &mut [u64]) {
        self.members.iter().for_each(|&element| bits::insert(set, element));
    }
}
