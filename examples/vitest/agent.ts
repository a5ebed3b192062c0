// A shop's agent that has never heard of agentdiff-action.
import { readFileSync } from "node:fs";
import OpenAI from "openai";

const instructions = readFileSync(new URL("prompt.md", import.meta.url), "utf8");

const tools: Record<string, (input: Record<string, string>) => string> = {
  get_user: ({ name }) => JSON.stringify({ name, city: "New York" }),
  get_weather: ({ city }) => `${city}: 21 °C, clear`,
  get_order: ({ order_id }) => (order_id.startsWith("A-") ? "49.99" : "Error: no such order"),
  issue_refund: ({ order_id }) => `refunded ${order_id}`,
  search_docs: () => "Returns are free for 30 days.",
};

export function ask(question: string): Promise<string | null> {
  const runner = new OpenAI().chat.completions.runTools({
    model: "gpt-4o-mini",
    messages: [
      { role: "system", content: instructions },
      { role: "user", content: question },
    ],
    tools: Object.entries(tools).map(([name, run]) => ({
      type: "function",
      function: { name, description: "", function: run, parse: JSON.parse, parameters: {} },
    })),
  });
  return runner.finalContent();
}
