-- Builds all that a script can reach. What is not named here is out of reach: files, processes,
-- modules, environments (getfenv, setfenv) and finalizers (newproxy).
local libraries, registration, guards, searches, chunk_name, seed = ...

-- A script is stopped by a hook that counts instructions, and a call into C is only one of those.
-- So the functions that can take long ask for themselves.
string.find, string.match, string.gsub = searches.find, searches.match, searches.gsub
string.gmatch, string.gfind = searches.gmatch, searches.gmatch
string.rep = guards.repeater(string.rep)
table.remove = guards.remover(table.remove)
table.sort = guards.calling_back(table.sort, true)
table.foreach, table.foreachi = guards.calling_back(table.foreach), guards.calling_back(table.foreachi)
for library, names in pairs({
  [_G] = "collectgarbage loadstring tonumber",
  [string] = "dump format lower reverse upper",
  [table] = "concat maxn",
}) do
  for name in names:gmatch("%S+") do
    library[name] = guards.interruptible(library[name])
  end
end

local error, type, select = error, type, select
local pcall, rawget, rawset, loadstring = pcall, rawget, rawset, loadstring
local collectgarbage, concat, byte, match = collectgarbage, table.concat, string.byte, string.match

-- Nothing that one script does may show in the next, so each shared table is behind an empty one.
local hidden = {}
-- The metatable of each of the empty ones.
local access = {}

local function refuse_write()
  error("Attempt to modify a readonly table", 2)
end

local function read_only(contents)
  local front = {}
  hidden[front] = contents
  access[front] = { __index = contents, __newindex = refuse_write, __metatable = false }
  return setmetatable(front, access[front])
end

local globals = { _VERSION = _VERSION, unpack = guards.unpack(unpack) }
for name in ([[assert error gcinfo getmetatable ipairs next pairs rawequal select setmetatable
               tonumber tostring type]]):gmatch("%S+") do
  globals[name] = _G[name]
end

globals.rawset = guards.writer(rawset, hidden)
table.insert = guards.inserter(table.insert, hidden)

function globals.rawget(from, key)
  return rawget(hidden[from] or from, key)
end

-- Each coroutine counts its own instructions, so many short ones might never be interrupted.
coroutine.create = guards.interruptible(coroutine.create)
coroutine.wrap = guards.interruptible(coroutine.wrap)

-- A script that catches the error of redis.call gets its text.
local function with_text(ok, ...)
  if not ok and type((...)) == "table" and type(rawget(..., "err")) == "string" then
    return false, rawget(..., "err")
  end
  return ok, ...
end

function globals.pcall(...)
  return with_text(pcall(...))
end

-- Lua's own xpcall would run the handler inside the hook that kills a script, where no hook fires.
local function handled(handler, ok, ...)
  if ok then
    return true, ...
  end
  return false, (select(2, pcall(handler, ...)))
end

function globals.xpcall(body, handler)
  return handled(handler, pcall(body))
end

-- Lua does not verify bytecode.
local function load_text(text, name)
  if byte(text) == 27 then
    return nil, "attempt to load a binary chunk"
  end
  -- The parser does not protect the name from the collector. As an argument, it is on the stack.
  return loadstring(text, match(name or text, "^[^%z]*"))
end

globals.loadstring = load_text

function globals.load(read, name)
  local pieces = {}
  repeat
    local piece = read() or ""
    pieces[#pieces + 1] = piece
  until piece == ""
  return load_text(concat(pieces), name or "=(load)")
end

-- The collector's settings would outlast the script.
function globals.collectgarbage(option, ...)
  if option == "stop" or option == "setpause" or option == "setstepmul" then
    return 0
  end
  return collectgarbage(option and match(option, "^%l+$") or option and "?", ...)
end

math.randomseed(seed)
libraries.string, libraries.table, libraries.math = string, table, math
libraries.coroutine, libraries.os = coroutine, { clock = os.clock }
for name, library in pairs(libraries) do
  globals[name] = read_only(library)
end
getmetatable("").__metatable = read_only({ __index = globals.string })

local function strict(names)
  return setmetatable(names, {
    __index = function(_, name)
      error(concat({ "Script attempted to access nonexistent global variable '", name, "'" }), 2)
    end,
  })
end

-- Valkey's name for it.
globals.server = globals.redis
globals._G = read_only(strict(globals))

-- While a function library is being loaded, it can reach nothing but `registration`.
local while_loading = strict({ redis = read_only(strict(registration)) })
while_loading.server = while_loading.redis

local function set_loading(is_loading)
  access[globals._G].__index = is_loading and while_loading or globals
end

local function compile(text)
  local compiled, problem = load_text(text, chunk_name)
  return compiled, problem or ""
end

return globals._G, globals, compile, set_loading
