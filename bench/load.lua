-- For wrk: posts the lines of a file in turn, from a random one, and counts replies that are not clean.
local requests, at = {}, 0
faults = 0

function init(args)
  for body in io.lines(args[1]) do requests[#requests + 1] = wrk.format("POST", nil, nil, body) end
  math.randomseed(tonumber(args[2]))
  at = math.random(#requests)
  print("READY")
  io.stdout:flush()
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function response(status, _, body)
  if status ~= 200 or body:find('"errors":', 1, true) then faults = faults + 1 end
end

local threads = {}
function setup(thread) threads[#threads + 1] = thread end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("RESULT %d %d %d %d", summary.requests, summary.duration, latency:percentile(99),
    threads[1]:get("faults") + errors.connect + errors.read + errors.write + errors.timeout))
end
