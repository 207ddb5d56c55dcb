-- Builds the only environment that a component's script sees, and starts its clock.
local expired, luajava, json = ...

local INSTRUCTIONS_PER_TICK = 1000

local stopped = false
local function tick()
  if stopped or expired() then
    stopped = true
    error("the time limit is used up", 0)
  end
end

-- A script must not catch its own time limit.
local function unless_stopped(...)
  if stopped then tick() end
  return ...
end

local function protected(f, ...)
  return unless_stopped(pcall(f, ...))
end

local function handled(handler, ok, ...)
  if ok then return true, ... end
  return false, handler(...)
end

-- Each coroutine needs a clock of its own.
local function create(f)
  local thread = coroutine.create(f)
  debug.sethook(thread, tick, "", INSTRUCTIONS_PER_TICK)
  return thread
end

local function resume(thread, ...)
  return unless_stopped(coroutine.resume(thread, ...))
end

local function rethrown(ok, ...)
  if not ok then error((...), 0) end
  return ...
end

local env = {
  coroutine = {
    create = create,
    resume = resume,
    running = coroutine.running,
    status = coroutine.status,
    yield = coroutine.yield,
    wrap = function(f)
      local thread = create(f)
      return function(...) return rethrown(resume(thread, ...)) end
    end,
  },
  luajava = luajava,
  json = json,
  os = { clock = os.clock, date = os.date, difftime = os.difftime, time = os.time },
  pcall = protected,
  xpcall = function(f, handler, ...) return handled(handler, protected(f, ...)) end,
  print = function() end,
  unpack = table.unpack,
  -- Finalisers run with the clock switched off.
  setmetatable = function(t, meta)
    if meta ~= nil and rawget(meta, "__gc") ~= nil then error("__gc is not allowed", 2) end
    return setmetatable(t, meta)
  end,
  getmetatable = function(t)
    if type(t) == "table" then return getmetatable(t) end
  end,
}
local harmless = [[
  _VERSION assert bit32 error ipairs math next pairs rawequal rawget rawlen rawset select string table
  tonumber tostring type
]]
for name in harmless:gmatch("%S+") do env[name] = _G[name] end
env._G = env
env.require = function(name)
  return rawget(env, name) or error("the module " .. tostring(name) .. " is not available", 2)
end
string.dump = nil

debug.sethook(tick, "", INSTRUCTIONS_PER_TICK)

-- Source only: Lua does not check bytecode.
return env, function(source) return assert(load(source, "=communication_layer", "t", env))() end
