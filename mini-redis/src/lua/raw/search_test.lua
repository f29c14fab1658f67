-- Gives our searches and Lua's own the same random arguments. Returns how many patterns matched, and
-- how many were refused.
local ours, random = ...

local function pick(list)
  return list[random(#list)]
end

local function join(list, most)
  local text = ""
  for _ = 2, random(most + 1) do
    text = text .. pick(list)
  end
  return text
end

local bytes = { "a", "a", "a", "b", "b", "B", "1", " ", "(", ")", "]", "-", "^", "%", "\0", "\v", "\200" }
local items = { "\0", "\200" }
for item in ([=[a a a b b . . . * * + + - - ? ? ( ( ) ) () (.) (a*) (.-) ^ $ % [ [^ ] %a %A %d %s %w %z %%
    %1 %2 %0 %b() %baa %b %f %f[a] %f[%z] %f[^%s] [ab] [^a] [a-b] []] [%]] [a-] [%a-] [!-%%] [^]-a]]=]):gmatch("%S+") do
  items[#items + 1] = item
end
local replacements = {
  "", "x", "<%0>", "%1%1", "%2", "%%%a", "x%", 7, true,
  { a = "A", b = false, [1] = 2, [""] = "_", B = {} },
  function(...) return select("#", ...) .. table.concat({ ... }, ",") end,
  function() end,
}

local function show(...)
  local values = { ... }
  for index = 1, select("#", ...) do
    values[index] = type(values[index]) .. " " .. tostring(values[index])
  end
  return table.concat(values, ", ")
end

local function outcome(library, name, ...)
  if name ~= "gmatch" then
    return show(pcall(library[name], ...))
  end
  local is_made, step = pcall(library.gmatch, ...)
  local steps = {}
  for index = 1, is_made and 12 or 0 do
    steps[index] = show(pcall(step))
  end
  return table.concat(steps, "; ")
end

local function compare(name, ...)
  local expected, found = outcome(string, name, ...), outcome(ours, name, ...)
  if found ~= expected then
    error(("%s(%q) gave %q, not %q"):format(name, show(...), found, expected))
  end
  return found
end

local matched, failed = 0, 0
for _ = 1, 20000 do
  local subject, pattern = join(bytes, 10), join(items, 6)
  local found = compare("match", subject, pattern)
  matched = matched + (found:find("^boolean true, string") or 0)
  failed = failed + (found:find("^boolean false") or 0)
  compare("match", subject, pattern, random(25) - 13)
  compare("find", subject, pattern, random(25) - 13, random(8) == 1)
  compare("gmatch", subject, pattern)
  compare("gsub", subject, pattern, pick(replacements), random(2) == 1 and random(5) - 2 or nil)
end

local every_byte = ""
for byte = 0, 255 do
  every_byte = every_byte .. string.char(byte)
end
for name in every_byte:gmatch(".") do
  compare("gsub", every_byte, "%" .. name, "")
end
for _, name in ipairs({ "find", "match", "gmatch", "gsub" }) do
  compare(name)
  compare(name, "a", {})
  compare(name, 1231, 1, 2)
  compare(name, ("a"):rep(40), ("(a)"):rep(33), 1)
end
-- Not through `pcall`: with this many results, it trips an assertion in debug builds of Lua.
assert(select("#", ours.match(("a"):rep(40), ("(a)"):rep(32))) == 32)
for _, replacement in ipairs(replacements) do
  compare("gsub", every_byte:rep(300), "(%l)(.)", replacement)
end
return matched, failed
