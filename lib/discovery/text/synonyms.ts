import { stem } from 'porter2';

/**
 * Everyday English for what a description may put in other words. A model wrote the list. On each line, the words
 * before ">" stand in for one another, and those after it are narrower: they suggest the ones before, and not the
 * other way round.
 */
const LINES = `
create add make generate insert register
delete remove erase discard drop
update change modify edit alter amend
cancel revoke terminate abort void > stop
copy duplicate clone
search lookup query locate seek browse
start begin launch initiate
stop halt pause suspend
send deliver dispatch transmit forward
save store keep record
verify validate confirm
calculate compute estimate
convert transform
compare comparison contrast versus
analyze analyse analysis evaluate assess examine
summarize summarise summary overview recap synopsis digest
monitor track watch trace
notify notification alert remind reminder
approve authorize accept
reject decline deny refuse
fix repair troubleshoot debug
improve optimize enhance boost
predict forecast projection outlook
extract scrape crawl parse
write compose draft
rewrite rephrase paraphrase reword
book reserve reservation
buy purchase shop order > deal discount coupon cheap bargain
product item goods merchandise
price cost fee charge fare expensive
pay payment checkout
refund reimburse repay chargeback
invoice bill receipt
discount coupon voucher promo promotion deal
customer client buyer shopper
supplier vendor seller merchant
company business firm organization enterprise corporation > startup
employee staff worker personnel colleague
job career employment vacancy position hire recruit > resume cv interview internship salary
resume cv
salary wage payroll compensation
shipment shipping delivery parcel package freight courier
inventory stock warehouse
ticket issue incident > bug
problem error bug fault failure
task todo chore
meeting appointment event calendar schedule agenda
message sms text chat
email mail inbox
phone telephone mobile
login signin logon authenticate
password passcode credential
permission privilege access role
security vulnerability breach hack threat > malware phishing
document doc file > pdf docx
spreadsheet excel csv sheet
presentation slide deck powerpoint
note memo notebook
chart graph plot diagram visualize > histogram flowchart
data dataset statistics metric
database sql
code program script software > python javascript java
repository repo git
website site webpage web url link
image photo picture photograph pic > selfie logo screenshot
video clip footage > youtube
audio sound voice speech
music song track playlist > album singer band lyrics jazz rock
movie film cinema > actor actress
television tv series episode
game gaming play > puzzle chess
art artwork painting drawing > museum gallery sculpture artist
book novel ebook > author fiction
news headline article press
research paper study academic scholarly scientific publication journal literature
learn study course lesson tutorial education teach training class > student university college exam
quiz test exam trivia
language translate translation > spanish french german chinese japanese korean italian portuguese russian arabic
finance financial money > budget loan tax bank
invest investment portfolio > stock bond fund dividend etf
stock share equity ticker
cryptocurrency crypto blockchain > bitcoin ethereum nft
currency forex > dollar euro yen usd eur gbp
loan mortgage credit debt
law legal legislation regulation statute > lawyer attorney court lawsuit
government politics political > election senate congress parliament
marketing advertising ad campaign > seo
travel trip journey vacation holiday tour itinerary > flight hotel sightseeing destination tourist
flight airline airfare plane fly
hotel accommodation lodging stay > hostel motel resort
transport transit transportation > bus train subway metro taxi
car vehicle automobile auto > suv truck sedan
taxi cab ride
fuel petrol gasoline gas diesel
map route direction navigation
location place address
nearby near closest nearest local
house home property estate apartment housing > condo flat bedroom
rent rental lease
restaurant dining eatery dine > cafe dinner lunch cuisine
food meal dish eat > breakfast lunch dinner snack
recipe cook cooking > bake ingredient
drink beverage > coffee tea wine beer cocktail
diet nutrition calorie
health medical healthcare > symptom disease illness patient
doctor physician
medicine medication drug
fitness exercise workout gym
sport > football soccer basketball baseball tennis hockey cricket golf
weather forecast > rain snow temperature sunny wind humidity storm
clothing clothes fashion apparel outfit wear > dress shirt shoe jacket
beauty cosmetic makeup skincare
gift present
child kid children
pet animal > dog cat
space astronomy > planet galaxy satellite astronaut
math mathematics > equation algebra calculus
charity nonprofit donation donate
review rating feedback opinion
`;

const NONE = new Set<string>();

let table: Map<string, Set<string>> | undefined;

function tableOf(): Map<string, Set<string>> {
  const found = new Map<string, Set<string>>();
  for (const line of LINES.trim().split('\n')) {
    const [alike = [], narrower = []] = line.split(' > ').map((words) => words.split(' ').map(stem));
    for (const word of [...alike, ...narrower]) {
      found.set(word, new Set([...(found.get(word) ?? []), ...alike.filter((other) => other !== word)]));
    }
  }
  return found;
}

/** From a stem to stems. */
export function synonymsOf(word: string): ReadonlySet<string> {
  table ??= tableOf();
  return table.get(word) ?? NONE;
}
