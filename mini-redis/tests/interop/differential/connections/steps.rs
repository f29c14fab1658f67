//! Drawing a round's steps from the grammar.

use fastrand::Rng;

use super::CLIENTS;
use super::allowances::{self, must_run_at_once};
use super::grammar::{RULES, TOPICS};

const STEPS_PER_ROUND: usize = 60;

#[derive(Clone)]
pub struct Step {
    pub client: usize,
    pub action: Action,
    /// A blocked client takes it too. It would leave any other step to the next client.
    pub even_if_blocked: bool,
}

#[derive(Clone)]
pub enum Action {
    /// These commands, in one write.
    Send(Vec<String>),
    Reconnect,
}

impl Step {
    /// A step for each of its commands.
    pub fn taken_apart(&self) -> Vec<Self> {
        let Action::Send(commands) = &self.action else {
            return vec![self.clone()];
        };
        let alone = |command: &String| Self {
            action: Action::Send(vec![command.clone()]),
            ..*self
        };
        commands.iter().map(alone).collect()
    }
}

/// A round keeps to a few topics, so that their commands meet often.
pub fn round(random: &mut Rng) -> Vec<Step> {
    let count = random.usize(1..=4);
    let mut topics = random.choose_multiple(TOPICS.iter().copied(), count);
    if allowances::NEVER_TOGETHER
        .iter()
        .all(|topic| topics.contains(topic))
    {
        topics.retain(|&topic| topic != allowances::NEVER_TOGETHER[0]);
    }
    let mut grammar = Grammar { random, topics };
    let mut steps = Vec::new();
    for topic in grammar.topics.clone() {
        for client in 0..CLIENTS {
            steps.extend(grammar.steps(client, &format!("${topic}-opening")));
        }
    }
    for _ in 0..STEPS_PER_ROUND {
        let client = grammar.random.usize(..CLIENTS);
        if grammar.random.u32(..60) == 0 {
            steps.push(Step {
                client,
                action: Action::Reconnect,
                even_if_blocked: true,
            });
        }
        steps.extend(grammar.steps(client, "$step"));
    }
    if grammar
        .topics
        .contains(&allowances::TOPIC_WITHOUT_PIPELINES)
    {
        steps = steps.iter().flat_map(Step::taken_apart).collect();
        steps.iter_mut().for_each(|it| it.even_if_blocked = false);
    }
    steps
}

struct Grammar<'a> {
    random: &'a mut Rng,
    topics: Vec<&'static str>,
}

impl Grammar<'_> {
    /// Mostly just one.
    fn steps(&mut self, client: usize, template: &str) -> Vec<Step> {
        let text = self.expand(template);
        let commands: Vec<_> = text.split(';').map(|it| it.trim().to_owned()).collect();
        let writes = commands.chunk_by(|_, next| !must_run_at_once(next));
        let step = |commands: &[String]| Step {
            client,
            action: Action::Send(commands.to_vec()),
            even_if_blocked: self.random.u32(..8) == 0,
        };
        writes.map(step).collect()
    }

    fn expand(&mut self, template: &str) -> String {
        let mut text = template.to_owned();
        // Braces go first, from the inside out, so that a rule's own commas separate nothing.
        while let Some(end) = text.find('}') {
            let start = text[..end].rfind('{').unwrap();
            let choices: Vec<_> = text[start + 1..end].split(',').collect();
            let choice = self.random.choice(choices).unwrap().to_owned();
            text.replace_range(start..=end, &choice);
        }
        while let Some(start) = text.find('$') {
            let is_in_name = |letter: &char| letter.is_ascii_lowercase() || *letter == '-';
            let name: String = text[start + 1..].chars().take_while(is_in_name).collect();
            let expansion = self.rule(&name);
            text.replace_range(start..=start + name.len(), &expansion);
        }
        text
    }

    fn rule(&mut self, mut name: &str) -> String {
        if name == "topic" {
            name = self.random.choice(&self.topics).unwrap();
        }
        let rule = RULES.iter().find(|rule| rule.0 == name);
        let lines = rule.unwrap_or_else(|| panic!("no rule {name}")).1.lines();
        let weighted = lines.filter_map(|line| line.trim().split_once(' '));
        let templates: Vec<_> = weighted
            .flat_map(|(weight, template)| vec![template; weight.parse().unwrap()])
            .collect();
        let template = self.random.choice(templates).unwrap();
        self.expand(template)
    }
}
